# The image of the workers and of the controller, which must run the same nyl.
# Put a Linux nyl beside this file, and the providers into the folder providers:
#
#   tofu -chdir=MODULE providers mirror "$PWD/providers"    # for each root module
#   docker build -t registry.example.com/nyl-tofu:1 .
FROM ghcr.io/opentofu/opentofu:1.11.5-minimal AS tofu

FROM debian:12-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 65532 --user-group --create-home nyl

# For Terraform: COPY --from=hashicorp/terraform:1.15.5 /bin/terraform /usr/local/bin/
COPY --from=tofu /usr/local/bin/tofu /usr/local/bin/

# Each pod starts with an empty cache, so it would otherwise download its providers.
COPY providers /usr/share/providers
RUN printf 'provider_installation {\n  filesystem_mirror {\n    path = "/usr/share/providers"\n  }\n}\n' >/etc/cli.tfrc
ENV TF_CLI_CONFIG_FILE=/etc/cli.tfrc

COPY nyl /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["nyl"]
