tfvk_add_plugin(standard SOURCES standard.c families.c)
