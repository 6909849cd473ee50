#pragma once

#include "../menu.h"

/* Asks for the setting that each item's label names, and then stores them all. Waits. */
int form_present(const char *title, const struct item *items, int count);
