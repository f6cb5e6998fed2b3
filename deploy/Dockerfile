# One image for the server, the learner and the migration. Build it from the repository's root.
FROM python:3.11-slim-bookworm

# cpu or cuda. The CUDA libraries come as wheels, and the driver from the host.
ARG DEVICE=cpu
# PyTorch's index for that device. Without it the default build is used, which brings gigabytes of CUDA.
ARG TORCH_INDEX_URL=""

ENV PATH=/opt/everlearn/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1

# torch has a layer to itself, which a new release of Everlearn leaves as it is.
RUN case "$DEVICE" in cpu | cuda) ;; *) echo "DEVICE must be cpu or cuda" >&2; exit 1 ;; esac \
    && python -m venv /opt/everlearn \
    && if [ -n "$TORCH_INDEX_URL" ]; then export PIP_INDEX_URL="$TORCH_INDEX_URL"; fi \
    && pip install --no-cache-dir torch==2.13.0

# faiss-gpu installs the same files as faiss-cpu, which must go first.
# hadolint ignore=DL3013
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/deploy/requirements.lock "/source[fleet,otel]" \
    && if [ "$DEVICE" = cuda ]; then \
        pip uninstall --yes faiss-cpu \
        && pip install --no-cache-dir --constraint /source/deploy/requirements.lock faiss-gpu==1.15.1; \
    fi

# OpenShift runs an image as a user of its own choice, in group 0.
RUN groupadd --gid 10001 everlearn \
    && useradd --no-log-init --uid 10001 --gid 10001 --home-dir /var/lib/everlearn everlearn \
    && install -d -o 10001 -g 0 -m 775 /var/lib/everlearn /var/cache/everlearn

# The image has no C compiler, which some of torch's CUDA kernels would otherwise need at their first call.
ENV TORCH_DISABLE_NATIVE_JIT=1 \
    EVERLEARN_DATA_DIR=/var/lib/everlearn \
    HF_HOME=/var/cache/everlearn \
    HOME=/var/lib/everlearn \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/everlearn

# true puts the default backbones in the image, for a cluster that can't reach the model hub.
ARG DOWNLOAD_MODELS=false
ARG GENERATOR_BACKBONE=""
ARG VERIFIER_BACKBONE=""
RUN if [ "$DOWNLOAD_MODELS" = true ]; then \
        EVERLEARN_GENERATOR_BACKBONE="$GENERATOR_BACKBONE" EVERLEARN_VERIFIER_BACKBONE="$VERIFIER_BACKBONE" \
        everlearn download; \
    fi

EXPOSE 8000
ENTRYPOINT ["everlearn"]
CMD ["serve", "--host", "*", "--port", "8000"]
