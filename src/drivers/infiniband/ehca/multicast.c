/* Multicast groups. Each QP keeps a list of its own, as it cannot be freed while it is attached. */
#include <ipxe/memory.h>
#include <ipxe/string.h>
#include "ehca.h"

static int64_t call_for(struct ehca *hca, enum ehca_call call, const struct ehca_resource *qp,
			const struct ehca_group *group)
{
	/* The second half of the MGID comes first. */
	return ehca_try(hca, call,
			EHCA_ARGUMENTS(qp->handle, group->mlid, load_be64(group->mgid.bytes + 8),
				       load_be64(group->mgid.bytes)));
}

static bool is_group(const struct ehca_group *group, const struct ib_gid *mgid)
{
	return !memcmp(&group->mgid, mgid, sizeof(*mgid));
}

int ehca_attach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid, uint16_t mlid)
{
	struct ehca_resource *qp = ((struct ehca_qp *)verbs->driver_data)->resource;

	list_for_each(struct ehca_group, known, &qp->groups, link)
		if (is_group(known, mgid) && known->mlid == mlid)
			return 0;

	struct ehca_group *group = mem_alloc(sizeof(*group));

	if (!group)
		return -ENOMEM;
	*group = (struct ehca_group){ .mgid = *mgid, .mlid = mlid, .attached = true };

	int64_t status = call_for(ehca_of(verbs->port->device), H_ATTACH_MCQP, qp, group);

	if (status == H_SUCCESS)
		list_append(&qp->groups, &group->link);
	else
		mem_free(group);
	return ehca_check(H_ATTACH_MCQP, status, H_SUCCESS);
}

void ehca_detach_group(struct ehca *hca, const struct ehca_resource *qp, struct ehca_group *group)
{
	group->attached = call_for(hca, H_DETACH_MCQP, qp, group) != H_SUCCESS;
}

/* A group that firmware does not let go stays listed, for another try when the QP is freed. */
void ehca_detach_multicast(struct ib_qp *verbs, const struct ib_gid *mgid)
{
	struct ehca_resource *qp = ((struct ehca_qp *)verbs->driver_data)->resource;

	list_for_each_safe(struct ehca_group, group, &qp->groups, link) {
		if (is_group(group, mgid) && group->attached && !qp->given_back)
			ehca_detach_group(ehca_of(verbs->port->device), qp, group);
		if (!group->attached) {
			list_remove(&group->link);
			mem_free(group);
		}
	}
}
