// Everything is open. The project's denied columns and rules still hold.
@id("open")
permit (principal, action, resource);
