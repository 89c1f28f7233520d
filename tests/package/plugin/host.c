// Loads and unloads a plugin twice, each time from a thread that then ends with the plugin gone.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static void *use_plugin(void *path) {
    void *plugin = dlopen(path, RTLD_NOW), *symbol = plugin ? dlsym(plugin, "plugin_run") : NULL;
    if (!symbol) return puts(dlerror()), NULL;
    int (*run)(int);
    memcpy(&run, &symbol, sizeof run);
    int result = run(21);
    dlclose(plugin);
    printf("%d %s\n", result, dlopen(path, RTLD_NOW | RTLD_NOLOAD) ? "stayed" : "unloaded");
    return NULL;
}

int main(int argc, char **argv) {
    for (int round = 0; round < 2 && argc == 2; round++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, use_plugin, argv[1]) != 0 || pthread_join(thread, NULL) != 0)
            return 1;
    }
}
