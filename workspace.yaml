load_from:
  - python_module:
      module_name: dv_assets.definitions
      location_name: decision_value
