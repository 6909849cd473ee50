/* What `login` asks for, and CHAP uses. The feature is core/settings/credentials. */
#pragma once

#include <ipxe/settings.h>

extern const struct setting username_setting, password_setting;
