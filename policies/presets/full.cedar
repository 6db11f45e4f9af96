// The caller sees structure, rules and all evidence, as far as the service's own policy allows.
@id("rest")
permit (principal, action, resource);
