#pragma once

#include "../shell.h"

/* What can be added to the word that ends `before`. */
struct short_text completion_of(struct span before);
void completion_list(struct span before); /* prints the candidates */
