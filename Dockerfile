FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv && python -m venv --without-pip /opt/regimecast
WORKDIR /source
# The dependencies come first, so that a change to the code does not fetch them again.
COPY pyproject.toml constraints.txt ./
ENV VIRTUAL_ENV=/opt/regimecast UV_TORCH_BACKEND=cpu UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
RUN uv pip install --constraint constraints.txt --requirement pyproject.toml
COPY README.md LICENSE ./
COPY postproc postproc
COPY tasks tasks
COPY flows flows
COPY reader/regimecast reader/regimecast
RUN uv pip install --no-deps .

FROM python:3.11-slim
COPY --from=build /opt/regimecast /opt/regimecast
COPY deploy/prepare_bucket.py deploy/bucket-policy.json /opt/deploy/
RUN useradd --create-home --uid 1000 regimecast
USER regimecast
WORKDIR /home/regimecast
# A volume that is mounted here takes this folder's owner.
RUN mkdir .prefect
# The installation is read-only, so whatever writes beside its own code is sent elsewhere.
ENV PATH=/opt/regimecast/bin:$PATH \
    NUMBA_CACHE_DIR=/home/regimecast/.cache/numba \
    PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/regimecast/.cache/prefect-ui \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    DO_NOT_TRACK=1 \
    PYTHONUNBUFFERED=1
CMD ["regimecast", "serve"]
