#pragma once

#include <ipxe/truncation.h>
