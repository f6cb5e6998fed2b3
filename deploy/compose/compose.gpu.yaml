# Gives the server and the learner an NVIDIA GPU: docker compose -f compose.yaml -f compose.gpu.yaml up
x-gpu: &gpu
  image: everlearn:cuda
  environment:
    EVERLEARN_DEVICE: cuda
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

services:
  migrate:
    image: everlearn:cuda
    build:
      args: {DEVICE: cuda}
  server: *gpu
  learner: *gpu
