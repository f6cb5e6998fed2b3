# One NVIDIA GPU for each server and learner. It needs an image built with DEVICE=cuda.
image:
  tag: 0.2.0-cuda

settings:
  GENERATOR_BACKBONE: google/flan-t5-base

server:
  device: cuda
  resources:
    requests: {cpu: "2", memory: 8Gi}
    limits: {memory: 16Gi, nvidia.com/gpu: 1}
  # No surge, so that an upgrade needs no spare GPU. The other replicas carry the load meanwhile.
  rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

learner:
  device: cuda
  resources:
    requests: {cpu: "2", memory: 12Gi}
    limits: {memory: 24Gi, nvidia.com/gpu: 1}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
