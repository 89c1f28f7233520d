// The list is kept oldest first. Its lock is held while work runs, and a wait never waits for that lock.
#include "device/idle.h"

void kjit_idle_add(kjit_device *device, struct idle_work *work) {
    pthread_mutex_lock(&device->idle_lock);
    struct idle_work **end = &device->idle_work;
    while (*end) end = &(*end)->next;
    work->next = NULL;
    *end = work;
    pthread_mutex_unlock(&device->idle_lock);
}

// Takes out the owner's work, or with no owner whatever has run. The caller holds the lock.
static void sweep(kjit_device *device, const void *owner) {
    for (struct idle_work **link = &device->idle_work, *work; (work = *link);) {
        if (owner ? work->owner == owner : work->run(work)) {
            *link = work->next;
            work->release(work);
        } else {
            link = &work->next;
        }
    }
}

void kjit_idle_run(kjit_device *device) {
    if (pthread_mutex_trylock(&device->idle_lock) != 0) return;
    sweep(device, NULL);
    pthread_mutex_unlock(&device->idle_lock);
}

void kjit_idle_drop(kjit_device *device, const void *owner) {
    pthread_mutex_lock(&device->idle_lock);
    sweep(device, owner);
    pthread_mutex_unlock(&device->idle_lock);
}
