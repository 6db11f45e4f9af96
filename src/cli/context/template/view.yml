name: example_view
properties:
  description: The rows of `example` that have a name.
