// The caller gets rows and a summary of the checks, and learns nothing else about the project.
@id("rest")
permit (principal, action, resource);

@id("no-structure")
forbid (principal, action, resource)
when {
  principal.role == "planner" &&
  ["schema.structure", "answer.evidence.observed"].contains(resource.kind)
};

@id("no-rules")
forbid (principal, action, resource)
when {
  principal.role == "planner" &&
  ["knowledge.rules", "answer.evidence.checks", "answer.evidence.unverified"].contains(resource.kind)
};
