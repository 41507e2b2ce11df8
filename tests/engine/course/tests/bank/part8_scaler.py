# %% 8.1 right without-rescale
class Scaler(Scaler):
    def apply(self, x):
        return x * (self.limit / abs(x).max())


# %% 8.1 mistake only-clipped
# Values cut off at the limit. They must all be scaled by one factor.
class Scaler(Scaler):
    def apply(self, x):
        return x.clip(-self.limit, self.limit)
