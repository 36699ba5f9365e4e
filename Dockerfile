FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends curl libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 dv \
    && install -d -o dv -g dv /dv /dagster /mlflow

# uv can choose PyTorch's build, where pip would take the CUDA one, of several GB. The GPU service asks for cu130.
ARG TORCH_BACKEND=cpu
COPY . /src
RUN pip install --no-cache-dir uv \
    && uv pip install --system --no-cache --compile-bytecode --torch-backend "$TORCH_BACKEND" \
        -c /src/constraints.txt "/src[dask,postgres]" \
    && install -o dv -g dv -m 644 /src/deploy/dagster.yaml /src/deploy/workspace.yaml /dagster/

USER dv
WORKDIR /dv
