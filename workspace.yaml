# For `dagster dev` in this checkout. ONWING_FLEET names the fleet; the default is `make demo`'s.
load_from:
  - python_module:
      module_name: onwing.pipelines.definitions
