// The caller sees the rules and the result of each, but not models and columns.
@id("rest")
permit (principal, action, resource);

@id("no-structure")
forbid (principal, action, resource)
when {
  principal.role == "planner" &&
  ["schema.structure", "answer.evidence.observed"].contains(resource.kind)
};
