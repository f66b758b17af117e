"""What the kernels are built from: 16 frames at a time, compiled once and cached."""
