#pragma once
#define SIDE (2 * RADIUS + 1)
