# Puts each example in force as a preset, so that the suites under tests/ can choose it:
#
#   wren policy test --project examples/shop/project \
#     --service-config policies/examples/service.yml policies/examples/tests
config_version: 2
caller: shop-analyst
project_id: shop
policy: open.cedar
connection: {datasource: local_file, url: ../data, format: duckdb}
policy_presets:
  catalogue-only: {metadata_selection: [structure], policy: catalogue-only.cedar}
  no-fees-or-invoices: {metadata_selection: [structure], policy: no-fees-or-invoices.cedar}
