#include "memory/device.h"

enum { CONTEXT_IS_DESTROYED = 709 };

Devices gpus;

void *gu_new_device(Hardware *hardware) {
    Device *device = NEW(Device, 1);
    *device = (Device){.hardware = *hardware, .freeing = NEW_MUTEX, .cooperative = NEW_MUTEX};
    lock(&runner_lock);
    if (hardware->context) PUSH(gpus, device);
    unlock(&runner_lock);
    return device;
}

int enter_context(Device *device) {
    if (GET(device->destroyed)) return CONTEXT_IS_DESTROYED;
    return device->hardware.driver.cuCtxPushCurrent_v2(device->hardware.context);
}

void leave_context(Device *device) { device->hardware.driver.cuCtxPopCurrent_v2(&(void *){NULL}); }
