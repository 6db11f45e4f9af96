// The caller sees models and columns, and what a statement read, but not the rules.
@id("rest")
permit (principal, action, resource);

@id("no-rules")
forbid (principal, action, resource)
when {
  principal.role == "planner" &&
  ["knowledge.rules", "answer.evidence.checks", "answer.evidence.unverified"].contains(resource.kind)
};
