FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends curl libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 dv \
    && install -d -o dv -g dv /dv /dagster /mlflow

COPY . /src
RUN pip install --no-cache-dir -c /src/constraints.txt "/src[dask,postgres]" \
    && install -o dv -g dv -m 644 /src/deploy/dagster.yaml /src/deploy/workspace.yaml /dagster/

USER dv
WORKDIR /dv
