// The list of all layers in the process.
#include "device/layer.h"

#include "base/os/fork.h"

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
UNLOCK_AFTER_FORK(lock)
static struct layer *layers;

void kjit_layer_add(kjit_device *device, struct layer *layer, const void *kind) {
    pthread_rwlock_wrlock(&lock);
    *layer = (struct layer){*device->backend, device->backend, device, kind, layers};
    layers = layer;
    pthread_rwlock_unlock(&lock);
    device->backend = &layer->backend;
}

void kjit_layer_remove(struct layer *layer) {
    pthread_rwlock_wrlock(&lock);
    struct layer **link = &layers;
    while (*link != layer) link = &(*link)->next;
    *link = layer->next;
    pthread_rwlock_unlock(&lock);
}

void *kjit_layer_of(const void *self, const void *kind) {
    pthread_rwlock_rdlock(&lock);
    struct layer *layer = layers;
    while (layer && (layer->kind != kind || layer->device->self != self)) layer = layer->next;
    pthread_rwlock_unlock(&lock);
    return layer;
}

void kjit_layers_visit(const void *kind, void (*visit)(struct layer *layer)) {
    pthread_rwlock_rdlock(&lock);
    for (struct layer *layer = layers; layer; layer = layer->next)
        if (layer->kind == kind) visit(layer);
    pthread_rwlock_unlock(&lock);
}
