FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY channels channels
COPY gateway gateway
COPY runtime runtime
RUN python -m venv /opt/peergate \
 && /opt/peergate/bin/pip install --no-cache-dir -c constraints.txt ".[all]"

FROM python:3.11-slim
# The sandbox is Landlock and libseccomp, since Docker forbids bubblewrap's namespaces. git and curl
# are for the terminal and for installing skills, and the fonts for text in pictures.
RUN apt-get update \
 && apt-get install -y --no-install-recommends curl git openssh-client libseccomp2 fontconfig-config fonts-noto-cjk \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/peergate /opt/peergate
# Open to every UID, so that `-u` works with a fresh volume. What Peergate puts there is private.
RUN install -d -m 1777 /data
ENV PATH=/opt/peergate/bin:$PATH HOME=/data PEERGATE_HOME=/data PEERGATE_LISTEN=0.0.0.0:8080
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --start-period=30s CMD curl -fsS -o /dev/null -m 5 --noproxy '*' "http://127.0.0.1:${PEERGATE_LISTEN##*:}/healthz" || exit 1
ENTRYPOINT ["peergate"]
CMD ["run"]
