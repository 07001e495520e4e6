# From the repository's root: docker build --file deploy/Dockerfile --tag greenlight:0.1.0 .

FROM rust:1.95-slim-trixie AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates git
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin greenlight

FROM debian:trixie-slim
# Greenlight speaks git's protocol itself and runs only `git pack-objects` (2.32 or later), which is built into this
# one file. The whole package would bring Perl, curl and their libraries.
COPY --from=build /usr/bin/git /usr/bin/git
COPY --from=build /usr/share/doc/git/copyright /usr/share/doc/git/copyright
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /source/LICENSE /usr/share/doc/greenlight/LICENSE
COPY --from=build /source/target/release/greenlight /usr/local/bin/greenlight
USER 65532:65532
# Fails the build if either lacks a library.
RUN git --version && greenlight --version
EXPOSE 3333 9080 9081
ENTRYPOINT ["greenlight"]
CMD ["controller"]
