/* Circular doubly linked lists. The same type is a list's head and a member's link. */
#pragma once

#include <ipxe/base.h>

struct list {
	struct list *next, *prev;
};

#define LIST_INIT(name)          \
	{                        \
		&(name), &(name) \
	}

static inline void list_init(struct list *head)
{
	head->next = head->prev = head;
}

static inline bool list_is_empty(const struct list *head)
{
	return head->next == head;
}

/* Puts `link` just before `place`: at the end of the list, if `place` is its head. */
static inline void list_append(struct list *place, struct list *link)
{
	*link = (struct list){ .next = place, .prev = place->prev };
	link->prev->next = link;
	place->prev = link;
}

static inline void list_prepend(struct list *head, struct list *link)
{
	list_append(head->next, link);
}

/* Leaves the link as an empty list, so removing it again does no harm. */
static inline void list_remove(struct list *link)
{
	link->next->prev = link->prev;
	link->prev->next = link->next;
	list_init(link);
}

static inline void *list_owner(const struct list *head, const struct list *link, size_t offset)
{
	return link == head ? NULL : (char *)link - offset;
}

/* Each gives NULL at the end of the list. */
#define list_first(head, type, member) \
	((type *)list_owner(head, (head)->next, offsetof(type, member)))
#define list_last(head, type, member) \
	((type *)list_owner(head, (head)->prev, offsetof(type, member)))
#define list_next(head, item, member) \
	((typeof(item))list_owner(head, (item)->member.next, offsetof(typeof(*(item)), member)))

/* Both declare `item`. The safe form lets the body remove or free it. */
/* NOLINTBEGIN(bugprone-macro-parentheses): types and declared names */
#define list_for_each(type, item, head, member)                 \
	for (type *item = list_first(head, type, member); item; \
	     item = list_next(head, item, member))
#define list_for_each_safe(type, item, head, member)                     \
	for (type *item = list_first(head, type, member), *item##_after; \
	     item && (item##_after = list_next(head, item, member), true); item = item##_after)
/* NOLINTEND(bugprone-macro-parentheses) */
