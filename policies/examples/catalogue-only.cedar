// Nothing is open, except three columns of one model.
@id("use-the-service")
permit (principal, action, resource)
unless { action == Service::Action::"execute_query" };

@id("catalogue")
permit (principal, action == Service::Action::"execute_query", resource)
when {
  resource.name == "products" &&
  ["id", "name", "category"].containsAll(resource.columns)
};
