#include <ipxe/credentials.h>

/* iPXE's own DHCP options. */
SETTING(username_setting, "username", SETTING_STRING, "user name, from login",
	.option = SETTING_SUBOPTION(175, 190), .secret = true);
SETTING(password_setting, "password", SETTING_STRING, "password, from login",
	.option = SETTING_SUBOPTION(175, 191), .secret = true);
