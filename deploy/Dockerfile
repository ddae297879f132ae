# From the repository's root: docker build --file deploy/Dockerfile --tag scenetag .
FROM python:3.14-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/scenetag \
    && /opt/scenetag/bin/pip install --no-cache-dir --constraint constraints.txt . \
    && /opt/scenetag/bin/scenetag download --to /opt/models \
    && chmod -R a+rX /opt/models

FROM python:3.14-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /tmp --no-create-home scenetag
COPY --from=build /opt/models /opt/models
COPY --from=build /opt/scenetag /opt/scenetag
ENV PATH=/opt/scenetag/bin:$PATH \
    SCENETAG_MODELS=/opt/models \
    HF_HUB_OFFLINE=1 \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /tmp
# No shell in between: TERM must reach the worker, which then finishes its batches.
ENTRYPOINT ["scenetag"]
CMD ["--help"]
