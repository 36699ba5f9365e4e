load_from:
  - grpc_server:
      host:
        env: DV_CODE_HOST
      port:
        env: DV_CODE_PORT
      location_name: decision_value
