"""What the kinds of model share: devices, backbones, the 8-bit graphs and local adaptation."""
