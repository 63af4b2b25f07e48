// A program as one was written for 0.3: program MODEL CHATS. It uses what 0.2 lacked.
#include "tfvk/tfvk.h"

#include <stdio.h>
#include <string.h>

// Every chat is the same to it, but a request for a reply ends where that would start.
static tfvk_status render(void *context, const char *request, const char **text, size_t *size,
                          tfvk_error *err)
{
    (void)err;
    *(bool *)context = strstr(request, "\"template\"") && strstr(request, "\"variables\"");
    *text = strstr(request, "\"assistant\"") ? "U:ab$A:ba$" : "U:ab$A:";
    *size = strlen(*text);
    return TFVK_OK;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const tfvk_argument arguments[] = {{"model", argv[1]}, {"data", argv[2]}};
    tfvk_error err = {0};
    bool was_asked = false;
    char *result;
    if (tfvk_command_run(TFVK_COMMAND(.name = "eval", .arguments = arguments, .argument_count = 2,
                                      .renderer = {render, &was_asked}),
                         &result, &err)) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    const char *loss = strstr(result, "\"loss\":");
    printf("%d %.6s\n", was_asked, loss ? loss + strlen("\"loss\":") : "none");
    tfvk_free(result);
    tfvk_remove_unfinished_files();
    return 0;
}
