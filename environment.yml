# A newer toolchain than Debian 12's, which builds the cooperative-matrix kernels, and a newer
# lavapipe, which runs them.
name: tfvk
channels:
  - conda-forge
dependencies:
  - glslang
  - libvulkan-headers
  - vulkan-validation-layers
  - mesa-lavapipe
