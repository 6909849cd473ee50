#pragma once

#include <ipxe/working_url.h>
