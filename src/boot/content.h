/* What a file is, judged by its bytes alone. */
#pragma once

#include <ipxe/span.h>

bool content_is_script(struct span file);
bool content_is_efi(struct span file);
bool content_is_ibboot(struct span file);
bool content_is_program(struct span file); /* a script or a kernel */
bool content_may_be_pxe_program(struct span file);
/* For a file that is none of those: "an HTML page", and so on. NULL if we cannot tell. */
const char *content_description(struct span file);

/* -EPIPE if its format shows that the file was cut short. May wait. */
int content_check_whole(struct span file);
