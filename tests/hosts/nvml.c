// NVML, for the host that $CARDS describes with a letter a card. It answers no query about memory.
// w: whole; m: cut into two MIG instances; e: in MIG mode, but empty; p: not permitted; l: lost.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6, GPU_IS_LOST = 15 };

// A card's handle is 100 more than its index, and an instance's is ten times its card's, plus its slot.
typedef long Handle;

static char sort(Handle card) { return getenv("CARDS")[card - 100]; }

int nvmlInitWithFlags(unsigned flags) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }
int nvmlDeviceGetMemoryInfo(Handle device, void* memory) { return NOT_SUPPORTED; }
int nvmlDeviceGetCount_v2(unsigned* count) { return *count = strlen(getenv("CARDS")), SUCCESS; }
int nvmlDeviceGetMaxMigDeviceCount(Handle card, unsigned* count) { return *count = 7, SUCCESS; }
int nvmlDeviceGetGpuInstanceId(Handle instance, unsigned* id) { return *id = 7 + instance % 10, SUCCESS; }
int nvmlDeviceGetComputeInstanceId(Handle instance, unsigned* id) { return *id = 0, SUCCESS; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* card) {
    *card = 100 + index;
    return sort(*card) == 'p' ? NO_PERMISSION : sort(*card) == 'l' ? GPU_IS_LOST : SUCCESS;
}

int nvmlDeviceGetMigMode(Handle card, unsigned* current, unsigned* pending) {
    *current = *pending = 1;
    return sort(card) == 'w' ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(Handle card, unsigned slot, Handle* instance) {
    *instance = 10 * card + slot;
    return sort(card) == 'm' && (slot == 0 || slot == 2) ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetUUID(Handle device, char* uuid, unsigned size) {
    snprintf(uuid, size, "%s-%ld-feed", device < 1000 ? "GPU" : "MIG", device);
    return SUCCESS;
}

int nvmlDeviceGetName(Handle device, char* name, unsigned size) {
    snprintf(name, size, device < 1000 ? "Mock" : "Mock MIG 1g.5gb");
    return SUCCESS;
}
