/* Each transport of remote disks takes any text as a URI, or says why not, and leaks nothing. */
#include <ipxe/memory.h>
#include <ipxe/san.h>
#include <ipxe/settings.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	settings_set("hostname", "node");

	size_t in_use = mem_bytes_in_use();
	char *uri = mem_string_of(span_of(data, size));

	table_for_each(san_transports, transport) {
		struct san_path *path = mem_alloc(transport->path_bytes);
		int rc = transport->parse(path, uri);

		ASSERT(rc || path->name);
		if (transport->release)
			transport->release(path);
		mem_free(path->name);
		mem_free(path);
	}
	mem_free(uri);
	ASSERT(mem_bytes_in_use() == in_use);
	return 0;
}
