constexpr float FACTOR = 2.5f;
