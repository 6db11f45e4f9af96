// Everything is open, except one column and one model.
@id("open")
permit (principal, action, resource);

@id("no-fees")
forbid (principal, action == Service::Action::"execute_query", resource)
when { resource.name == "orders" && resource.columns.contains("shipping_fee") };

@id("no-invoices")
forbid (principal, action == Service::Action::"execute_query", resource)
when { resource.name == "invoices" };
