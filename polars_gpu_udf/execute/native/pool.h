/* Places, and the memory that is pooled for them. */
#ifndef GPU_UDF_POOL_H
#define GPU_UDF_POOL_H

#include "base.h"

enum { ALIGNMENT = 128, CUDA_OUT_OF_MEMORY = 2 };

typedef enum {
    FOR_RESULTS, /* host memory, which a GPU's pool pins once it is used a second time */
    FOR_WORK,    /* host memory, which a GPU's pool pins at once */
    ON_DEVICE,
    RESIDENT, /* device memory that is freed at the first chance, not kept for reuse */
    PURPOSES
} Purpose;

/* Dropping the last reference returns a block to its pool. That never calls the driver. */
typedef struct Block {
    Owner owner;
    char *data;     /* NULL for device memory */
    int64_t device; /* its address on the GPU, or 0 if it has none */
    int64_t size, idle_since;
    int64_t pin_epoch; /* its place's, when it was pinned */
    bool is_registered;
    Purpose purpose;
    const void *last_thread;
    struct Place *place;
    struct Block *next;
} Block;

/* Places are never freed, since a result may point to one until the process ends. */
typedef struct Place {
    Hardware is;
    bool destroyed;
    struct {
        Block *idle; /* the most recently used first */
        int64_t held, in_use, peak;
    } pools[PURPOSES];
    LIST(Block *) pinned_results;
    int64_t pin_epoch; /* the GPU may use only the results that were pinned since this changed */
    Mutex freeing;     /* held while a block is unregistered or freed */
    LIST(void *) idle_streams;
    LIST(struct Resident *) residents;
    int64_t lanes;
    Mutex cooperative; /* external code may keep state in globals, so its grids must not overlap */
} Place;

/* Some bytes, and a reference to what keeps them */
typedef struct {
    char *data;
    int64_t device, size;
    Owner *owner;
} Buffer;

/* Carves the many buffers of a streaming query from a few blocks, which are quicker to pin. They
 * take turns, since threads that touch one fresh huge page together would each clear it. */
enum { SLABS = 16 };
typedef struct {
    struct {
        Mutex mutex;
        Block *block;
        int64_t used;
    } slabs[SLABS];
    int64_t turn, taken;
} Arena;

/* pool.c */
Block *take_block(Place *place, Purpose purpose, int64_t size, int64_t limit, int *error);
Buffer ordinary_buffer(int64_t size);
void open_arena(Arena *arena);
void empty_arena(Arena *arena);
Buffer carve(Arena *arena, Place *place, int64_t size, int64_t limit);
int64_t pinned_address(Place *place, const void *data, int64_t size); /* 0 if it is not pinned */
void outdate_pins(void);
void disown_gpus(void);
int enter_context(Place *place);
void leave_context(Place *place);

#endif
