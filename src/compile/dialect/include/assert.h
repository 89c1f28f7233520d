// NVRTC itself defines assert, and heeds -DNDEBUG.
#pragma once
