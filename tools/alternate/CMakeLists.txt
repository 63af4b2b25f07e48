add_executable(tfvk-alternate alternate.c)
set_target_properties(tfvk-alternate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_libraries(tfvk-alternate PRIVATE tfvk_commands)
