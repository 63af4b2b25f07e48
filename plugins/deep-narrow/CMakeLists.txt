tfvk_add_plugin(deep-narrow SOURCES deep-narrow.c)
