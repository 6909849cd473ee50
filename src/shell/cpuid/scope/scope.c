/* CPUID as settings. docs/machine.md explains how iPXE packs a query into a number. */
#include <cpuid.h>
#include <ipxe/endian.h>
#include <ipxe/scopes.h>

#define EXTENDED_LEAVES 0x80000000
#define HYPERVISOR_LEAVES 0x40000000
#define HYPERVISOR_PRESENT (1U << 31) /* in ECX of leaf 1 */
#define MAX_LEAVES 64

#define QUERY_AS_TEXT (1 << 23)
#define QUERY_HAS_SUBLEAF (1 << 22)
#define QUERY_VENDOR 0x00822d00 /* EBX, EDX and ECX of leaf 0 */
#define QUERY_MODEL 0x8283e402	/* all four registers of three leaves */

enum {
	EAX,
	EBX,
	ECX,
	EDX,
	REGISTERS
};

/* A CPU answers a leaf that it lacks with the contents of another. */
static bool has_leaf(uint32_t leaf)
{
	uint32_t base = leaf & (EXTENDED_LEAVES | HYPERVISOR_LEAVES), eax, ebx, ecx, edx;

	__cpuid(1, eax, ebx, ecx, edx);
	if (base == HYPERVISOR_LEAVES && !(ecx & HYPERVISOR_PRESENT))
		return false;
	__cpuid(base, eax, ebx, ecx, edx);
	return eax >> 16 == base >> 16 && leaf <= eax;
}

static bool run_query(uint32_t query, struct setting_value *value)
{
	static uint8_t bytes[MAX_LEAVES * REGISTERS * sizeof(uint32_t)];
	bool has_subleaf = query & QUERY_HAS_SUBLEAF;
	uint32_t leaf = query & (EXTENDED_LEAVES | (has_subleaf ? 0 : HYPERVISOR_LEAVES) | 0xff);
	uint32_t subleaf = has_subleaf ? query >> 24 & 0x7f : 0;
	uint32_t last_leaf = leaf + (has_subleaf ? 0 : (query >> 24) % MAX_LEAVES);
	size_t len = 0;

	if (!has_leaf(last_leaf))
		return false;
	for (; leaf <= last_leaf; leaf++) {
		uint32_t answer[REGISTERS];

		__cpuid_count(leaf, subleaf, answer[EAX], answer[EBX], answer[ECX], answer[EDX]);
		for (unsigned int i = 0; i <= (query >> 16 & 3); i++, len += sizeof(uint32_t)) {
			uint32_t word = answer[query >> (8 + 2 * i) & 3];

			store_be32(bytes + len,
				   query & QUERY_AS_TEXT ? __builtin_bswap32(word) : word);
		}
	}
	value->bytes = span_of(bytes, len);
	return true;
}

static bool compute_vendor(struct setting_value *value)
{
	return run_query(QUERY_VENDOR, value);
}
SETTING(cpuvendor_setting, "cpuvendor", SETTING_STRING, "CPU vendor", .compute = compute_vendor);

static bool compute_model(struct setting_value *value)
{
	return run_query(QUERY_MODEL, value);
}
SETTING(cpumodel_setting, "cpumodel", SETTING_STRING, "CPU model", .compute = compute_model);

static bool fetch_leaves(struct setting_scope *scope, const struct setting *setting,
			 struct setting_value *value)
{
	uint64_t query;

	(void)scope;
	if (setting == &cpuvendor_setting || setting == &cpumodel_setting)
		return setting->compute(value);
	value->type = SETTING_HEXRAW;
	return setting_parse_wide_tag(setting->name, &query) && run_query(query, value);
}
PERMANENT_SCOPE("cpuid", fetch_leaves);
