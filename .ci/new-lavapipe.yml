# A lavapipe that has cooperative matrices, and a validation layer that knows them.
name: tfvk-new-lavapipe
channels:
  - conda-forge
dependencies:
  - mesa-lavapipe
  - vulkan-validation-layers
