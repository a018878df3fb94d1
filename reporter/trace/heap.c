#include "reporter/trace/heap.h"

#include <stdbool.h>

#include "reporter/trace/memory.h"

struct pm_heap pm_heap_make(int bound)
{
    return (struct pm_heap){0, PM_NEW(int, bound), PM_NEW(int, bound), PM_NEW(int64_t, bound)};
}

void pm_heap_free(struct pm_heap *heap)
{
    free(heap->items);
    free(heap->places);
    free(heap->keys);
}

static bool precedes(const struct pm_heap *heap, int a, int b)
{
    return heap->keys[a] < heap->keys[b] || (heap->keys[a] == heap->keys[b] && a < b);
}

static void place(struct pm_heap *heap, int item, int index)
{
    heap->items[index] = item;
    heap->places[item] = index + 1;
}

static void sift(struct pm_heap *heap, int item, int index)
{
    for (; index > 0 && precedes(heap, item, heap->items[(index - 1) / 2]); index = (index - 1) / 2)
        place(heap, heap->items[(index - 1) / 2], index);
    for (int child; (child = 2 * index + 1) < heap->count; index = child) {
        if (child + 1 < heap->count && precedes(heap, heap->items[child + 1], heap->items[child]))
            child++;
        if (!precedes(heap, heap->items[child], item))
            break;
        place(heap, heap->items[child], index);
    }
    place(heap, item, index);
}

void pm_heap_set(struct pm_heap *heap, int item, int64_t key)
{
    heap->keys[item] = key;
    sift(heap, item, heap->places[item] ? heap->places[item] - 1 : heap->count++);
}

void pm_heap_pop(struct pm_heap *heap)
{
    heap->places[heap->items[0]] = 0;
    if (--heap->count > 0)
        sift(heap, heap->items[heap->count], 0);
}
