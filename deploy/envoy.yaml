# Not run by this project's tests.
static_resources:
  listeners:
    - address:
        socket_address: { address: 127.0.0.1, port_value: 50050 }
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: delayq
                route_config:
                  virtual_hosts:
                    - name: delayq
                      domains: ["*"]
                      routes:
                        - match: { prefix: / }
                          # The default timeout of 15 s would end every Subscribe and long Pull.
                          route: { cluster: delayq, timeout: 0s, idle_timeout: 75s }
                http_filters:
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
  clusters:
    - name: delayq
      type: STRICT_DNS
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: { http2_protocol_options: {} }
      # Each stream counts as a request, and the default allows 1,024.
      circuit_breakers:
        thresholds: [{ max_requests: 100000 }]
      health_checks:
        - { grpc_health_check: {}, timeout: 1s, interval: 2s, unhealthy_threshold: 1, healthy_threshold: 1 }
      load_assignment:
        cluster_name: delayq
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address: { address: delayq, port_value: 50051 }
