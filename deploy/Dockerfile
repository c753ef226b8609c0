# From the repository's root: docker build -f deploy/Dockerfile -t delayq:0.3.0 .
FROM rust:1.95-slim-bookworm AS build
WORKDIR /build
COPY Cargo.toml Cargo.lock build.rs askama.toml ./
COPY benches benches
COPY proto proto
COPY src src
COPY tests tests
RUN cargo build --release --locked

FROM debian:bookworm-slim
# Redis is here for --data-dir and --sandbox.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates redis-server \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -m 700 -o 10001 -g 10001 /data
COPY --from=build /build/target/release/delayq /usr/local/bin/
USER 10001:10001
ENV DELAYQ_LISTEN=0.0.0.0:50051 DELAYQ_HTTP_LISTEN=0.0.0.0:8051
EXPOSE 50051 8051
ENTRYPOINT ["delayq"]
CMD ["serve"]
