#include "memory/device.h"

enum { CONTEXT_IS_DESTROYED = 709 };

Places gpus;

void *gu_new_place(Hardware *hardware) {
    Place *place = NEW(Place, 1);
    *place = (Place){.is = *hardware, .freeing = NEW_MUTEX, .cooperative = NEW_MUTEX};
    lock(&runner_lock);
    if (hardware->context) PUSH(gpus, place);
    unlock(&runner_lock);
    return place;
}

int enter_context(Place *place) {
    if (GET(place->destroyed)) return CONTEXT_IS_DESTROYED;
    return place->is.driver.cuCtxPushCurrent_v2(place->is.context);
}

void leave_context(Place *place) { place->is.driver.cuCtxPopCurrent_v2(&(void *){NULL}); }
